## Countersign's configuration. Every key is described in docs/configuration.md.
## To use an example, remove the "# " before its lines. Then run: countersign check
##
## ${NAME} is an environment variable, and ${NAME:-default} has a default.
## Relative paths start from this file's folder.

## Any OpenAI-compatible API. The first model is the default.
models:
  - name: main
    base_url: "${OPENAI_BASE_URL:-https://api.openai.com/v1}"
    model: "${OPENAI_MODEL:-gpt-5.4-mini}"
    api_key: "${OPENAI_API_KEY:-}"

system_prompt: You help the support desk.

## A tool is L1 (a read: runs by itself), L2 (a light write: runs with a notice)
## or L3 (waits for a person). A tool with no level is L3.

## Tools that are one HTTP request each.
# tools:
#   - name: get_order
#     description: Look up an order.
#     level: L1
#     method: GET
#     url: http://127.0.0.1:9000/orders/{order_id}
#   - name: refund
#     description: Refund part or all of an order.
#     level: L3
#     url: http://127.0.0.1:9000/orders/{order_id}/refund
#     headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
#     parameters:
#       type: object
#       required: [order_id, amount]
#       additionalProperties: false
#       properties:
#         order_id: {type: string}
#         amount: {type: number, exclusiveMinimum: 0}
#     summary: Refund {amount} on order {order_id}
#     fields: {amount: {label: {en: Amount, zh: 金额}, currency: CNY}}

## MCP servers, as other clients list them. These tools are named files_<tool>.
## Give a file server a folder of its own: this one may hold the database and its keys.
# mcpServers:
#   files:
#     command: npx
#     args: [-y, "@modelcontextprotocol/server-filesystem", ./notes]
#     levels: {"read_*": L1, "list_*": L1}

## OpenAPI documents. These tools are named pets_<operationId>.
# openapi:
#   pets:
#     spec: ./pets.yaml
#     base_url: http://127.0.0.1:9002
#     levels: {"list*": L1}

## Databases. This gives shop_schema (L1), shop_query (L1) and shop_execute (L3).
## The members of groups can read all that the dsn can.
# sql:
#   shop: {dsn: "sqlite:./shop.db", groups: [support]}

## The first rule that matches decides. With no match, the tool's own level does.
# rules:
#   - {tool: refund, when: "args.amount > 100000", deny: Too large for the chat.}
#   - {tool: refund, when: "args.amount > 1000", approvers: [finance], quorum: 2, exclude_requester: true, expires: 4h}
#   - {tool: refund, when: "args.amount <= 5", level: L2}

## Where to say that a call waits: webhook, slack, feishu, dingtalk, wecom or email.
# notify:
#   - slack: "${SLACK_WEBHOOK_URL}"

## In production.
# public_url: https://desk.example.com
# trusted_proxies: [127.0.0.1]
# database: "${DATABASE_URL}"
# retention: 90d
# limits: {max_rounds: 8, messages_per_minute: 60}
