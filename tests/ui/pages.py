"""What the tests of the report and of the dashboard both ask of a page."""

PHONE = {"width": 360, "height": 740}


def markup(field):
    """Text that would add an element with the class `planted` if it were ever parsed."""
    return f"</script></title>\"'><img class=planted src=x onerror=alert(1)>{{0}}&lt;{field}<!--"


def assert_shown_as_text(page, *fields):
    text = page.locator("body > main").text_content()
    assert [field for field in fields if markup(field) not in text] == []
    assert page.locator(".planted").count() == 0


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def panel(page):
    return page.get_by_role("region", name="Scenario", exact=True)


def sign_in(page, address, key):
    page.goto(address)
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
