name: Table bookings
scenarios:
  - label: no
    instructions: |-
      You want a table for six.
      Refuse the terrace.
    agent_expectations: It books a table indoors.
    tags:
      feature: booking
    userdata:
      now: 2027-03-01T09:00:00
      free_tables: [4, 6]
  - label: Graded by code alone
    instructions: Cancel your table.
    userdata: {expected_bookings: 0}
