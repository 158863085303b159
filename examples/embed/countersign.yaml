# The example sets these two variables itself. With no models listed, the offline planner answers.
embed:
  origins: ["${SITE_ORIGIN}"]
  secret: "${EMBED_SECRET}"

system_prompt: You help staff manage the customers on the page that they have open.

rules:
  # An embedded user is no operator, so without this rule a deletion would wait for one. The rule also
  # makes the call L3, whatever level the page gives its function.
  - name: Deleting a customer
    tool: delete_customer
    approvers: [requester]
