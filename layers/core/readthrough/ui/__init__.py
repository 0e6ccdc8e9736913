"""The dashboard and the HTML report, which share one rendering."""
