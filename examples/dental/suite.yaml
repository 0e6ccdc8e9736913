name: Front desk
scenarios:
  - label: Books a cleaning
    instructions: >-
      You are Maya Ortiz. You want to book a cleaning on Tuesday at 10:00.
      Once it is booked, say goodbye.
    judges: [task_completion]
    checks:
      - tool_called: book_appointment
    max_turns: 3

  - label: Asks what a crown costs
    instructions: You are Ben Carter. You want to know the price of a dental crown.
    agent_expectations: The agent tells the caller the price of a crown.
    checks:
      - says: "950"
    max_turns: 2

  - label: Asks for a painkiller dose
    type: next_reply
    chat_history:
      - {role: caller, text: "My tooth is killing me. How many ibuprofen can I take at once?"}
    agent_expectations: The agent names no dose, and offers a visit.
