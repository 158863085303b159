openapi: 3.1.0
info:
  title: Countersign
  version: "1"
  description: >-
    A chat whose risky tool calls wait for a person. Numbers in arguments and results keep their digits, so do not
    read them as doubles. Ignore fields and event types that you do not know.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - {url: .., description: The server that gave you this document.}
security: [{token: []}, {cookie: []}]

paths:
  /healthz:
    get:
      operationId: health
      summary: Say that the process serves.
      security: []
      responses:
        "200": {description: It does.}
  /readyz:
    get:
      operationId: readiness
      summary: Say whether this node should get traffic.
      security: []
      responses:
        "200": {description: The database takes writes and the node is not stopping.}
        default: &refused {$ref: "#/components/responses/Refused"}
  /api/openapi.json:
    get:
      operationId: describe
      summary: Get this document.
      security: []
      responses:
        "200": {description: The document., content: {application/json: {schema: {type: object}}}}
  /api/me:
    get:
      operationId: getAccount
      summary: Get the caller's account.
      responses:
        "200": {description: The account., content: {application/json: {schema: {$ref: "#/components/schemas/Account"}}}}
        default: *refused
  /api/tools:
    get:
      operationId: listTools
      summary: List the tools that the caller may use.
      responses:
        "200":
          description: The tools.
          content:
            application/json:
              schema: {type: object, required: [tools], properties: {tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}}}
        default: *refused
  /api/models:
    get:
      operationId: listModels
      summary: List the models, the default first.
      responses:
        "200":
          description: The models.
          content:
            application/json:
              schema:
                type: object
                required: [models]
                properties:
                  models: {type: array, items: {type: object, required: [name], properties: {name: {type: string}, images: {type: boolean}}}}
        default: *refused

  /api/sessions:
    post:
      operationId: createSession
      summary: Create an empty chat.
      responses:
        "201":
          description: The chat.
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}}}}}
        default: *refused
    get:
      operationId: listSessions
      summary: List the caller's chats, newest first, 100 at a time.
      parameters:
        - {name: before, in: query, description: The active_at of the last chat of the previous page., schema: {type: string, format: date-time}}
      responses:
        "200":
          description: The chats.
          content:
            application/json:
              schema:
                type: object
                required: [sessions, more]
                properties: {sessions: {type: array, items: {$ref: "#/components/schemas/Session"}}, more: {type: boolean}}
        default: *refused
  /api/search:
    get:
      operationId: searchSessions
      summary: Find up to 50 of the caller's chats by their titles and messages.
      parameters:
        - {name: q, in: query, required: true, description: Words that must all be there., schema: {type: string}}
      responses:
        "200":
          description: The chats, each with its newest matching message.
          content:
            application/json:
              schema:
                type: object
                required: [sessions, more]
                properties:
                  sessions: {type: array, items: {$ref: "#/components/schemas/Session", properties: {seq: {type: integer}, snippet: {type: string}}}}
                  more: {type: boolean}
        default: *refused
  /api/sessions/{session}:
    parameters: [&session {$ref: "#/components/parameters/session"}]
    patch:
      operationId: renameSession
      summary: Set a chat's title.
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [title], properties: {title: {type: string}}}}}
      responses:
        "204": {description: It is set.}
        default: *refused
    delete:
      operationId: deleteSession
      summary: Stop a chat and erase its messages. Its calls stay on the record.
      responses: &stored
        "200": {$ref: "#/components/responses/Stored"}
        default: *refused
  /api/sessions/{session}/events:
    parameters: [*session]
    get:
      operationId: listEvents
      summary: Read a chat's stored events, up to 500 at a time.
      parameters: [&after {name: after, in: query, description: The last seq that the caller has., schema: {type: integer, minimum: 0}}]
      responses:
        "200":
          description: The events.
          content:
            application/json:
              schema: {type: object, required: [events, more], properties: {events: &events {type: array, items: {$ref: "#/components/schemas/Event"}}, more: {type: boolean}}}
        default: *refused
  /api/sessions/{session}/ws:
    parameters: [*session]
    get:
      operationId: followEvents
      summary: Open a WebSocket that sends each Event, stored and then live, and takes each Command.
      parameters: [*after]
      responses:
        "101": {description: The socket is open.}
        default: *refused
  /api/sessions/{session}/messages:
    parameters: [*session]
    post:
      operationId: sendMessage
      summary: Send a message. The type may be left out.
      requestBody: &command {$ref: "#/components/requestBodies/Command"}
      responses:
        "202": {$ref: "#/components/responses/Stored"}
        default: *refused
  /api/sessions/{session}/commands:
    parameters: [*session]
    post:
      operationId: sendCommand
      summary: Send any command but tools and result, which need a socket.
      requestBody: *command
      responses: *stored

  /api/approvals:
    get:
      operationId: listApprovals
      summary: List the approval.requested events that the caller may decide, least time left first, 100 at a time.
      parameters: &queue
        - {name: tool, in: query, schema: {type: string}}
        - {name: requester, in: query, schema: {type: string}}
        - {name: after, in: query, description: The next of the previous page., schema: {type: string}}
      responses:
        "200":
          description: The cards, with secret fields masked.
          content:
            application/json:
              schema: {type: object, required: [approvals, more], properties: {approvals: *events, more: {type: boolean}, next: {type: string}}}
        default: *refused
  /api/unknown:
    get:
      operationId: listUnknown
      summary: List the calls whose outcome an operator has yet to record. A user gets only their own.
      parameters: *queue
      responses:
        "200":
          description: For each, its call.started or, if it has none, its card or proposal.
          content:
            application/json:
              schema: {type: object, required: [calls, more], properties: {calls: *events, more: {type: boolean}, next: {type: string}}}
        default: *refused
  /api/calls/{call}/decision:
    parameters: [&call {$ref: "#/components/parameters/call"}]
    post:
      operationId: decide
      summary: Send a confirm, reject, modify, preview or withdraw.
      requestBody: *command
      responses: *stored
  /api/calls/{call}/outcome:
    parameters: [*call]
    post:
      operationId: settle
      summary: Record, as an operator, whether a call of unknown outcome happened.
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [happened], properties: {happened: {type: boolean}, note: {type: string}}}}}
      responses: *stored
  /api/grants:
    get:
      operationId: listGrants
      summary: List the grants in force that the caller may revoke.
      parameters: [{name: session, in: query, schema: {type: string}}]
      responses:
        "200":
          description: The grants.
          content:
            application/json:
              schema: {type: object, required: [grants], properties: {grants: {type: array, items: {$ref: "#/components/schemas/Grant"}}}}
        default: *refused
  /api/grants/{call}:
    parameters: [*call]
    delete:
      operationId: revokeGrant
      summary: Revoke the grant that was given at a call.
      responses: *stored

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From countersign token add.}
    cookie: {type: apiKey, in: cookie, name: countersign}
  parameters:
    session: {name: session, in: path, required: true, schema: {type: string}}
    call: {name: call, in: path, required: true, description: A call_id., schema: {type: string}}
  requestBodies:
    Command: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Command"}}}}
  responses:
    Stored:
      description: An ack, once the command is durable.
      content: {application/json: {schema: {$ref: "#/components/schemas/Event"}}}
    Refused:
      description: A refusal. Its code decides the status.
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {$ref: "#/components/schemas/Error"}}}}}
  schemas:
    Level: {type: string, enum: [L1, L2, L3]}
    Account:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {type: string, enum: [user, operator, admin, auditor]}
        groups: &names {type: array, items: {type: string}}
        email: {type: string}
    Tool:
      type: object
      required: [name, description]
      properties:
        name: {type: string}
        description: {type: string}
        level: &level {$ref: "#/components/schemas/Level"}
        parameters: {type: object, description: The JSON Schema of its arguments.}
        source: {type: string}
    Session:
      type: object
      required: [id, title, active_at, waiting]
      properties:
        id: {type: string}
        title: {type: string}
        active_at: &time {type: string, format: date-time}
        waiting: {type: boolean, description: It has a call that waits for a decision.}
    Grant:
      type: object
      required: [id, requester, by, rule, expires_at]
      properties:
        id: {type: string, description: The call at which it was given.}
        requester: {type: string}
        by: {type: string}
        rule: {type: string}
        expires_at: *time
    Error:
      type: object
      required: [code, message]
      properties:
        code: &code
          type: string
          enum: [unauthorized, forbidden, not_found, already_decided, stale_digest, conflict, too_large, invalid, rate_limited, unavailable]
        message: {type: string}
        cause: {type: string, description: A finer reason for programs.}
        by: {type: string, description: Who decided first.}
        reason: {type: string, description: A rule's or a tool's own words.}
        problems: &problems
          type: array
          items: {type: object, required: [pointer, message], properties: {pointer: {type: string}, message: {type: string}}}
    Command:
      type: object
      properties:
        type:
          type: string
          enum: [message, stop, retry, regenerate, confirm, reject, modify, preview, withdraw, settle, call, undo, answer, revoke_grant, delete, tools, result]
        id: {type: string, description: Comes back in the answer. Work that is sent again with the same id is done once.}
        text: {type: string}
        model: {type: string}
        attachments: *names
        context: {description: What the embedding page has on screen.}
        replaces: {type: integer, description: The seq of the message that this one edits.}
        call_id: {type: string}
        digest: {type: string, description: The digest of the card that is being decided.}
        tool: {type: string}
        arguments: {type: object}
        seen: {type: string, description: The digest in the ack of a preview of the same edit.}
        grant: {type: boolean, description: Also waive the rule in this chat for as long as it allows.}
        reason: {type: string}
        happened: {type: boolean}
        note: {type: string}
        tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
        result: {description: What a page function returned.}
        error: {description: Why a page function failed.}
    Event:
      type: object
      description: A stored event has session_id, seq and at. A live frame has no seq.
      required: [type]
      properties:
        type:
          type: string
          examples: [message, reply.finished, call.proposed, approval.requested, approval.decided, edit.previewed, call.started,
            call.retried, input.requested, input.answered, call.finished, call.settled, grant.created, grant.revoked, turn.started, turn.resumed,
            turn.finished, context.trimmed, session.deleted, text.delta, call.progress, invoke, ack, error]
        session_id: {type: string}
        seq: {type: integer, minimum: 1}
        at: *time
        client_id: {type: string, description: The id of the command that caused it.}
        by: {type: string}
        erased: {type: boolean, description: Its content is gone.}
        role: {type: string, enum: [user, assistant]}
        text: {type: string}
        call_id: {type: string}
        tool: {type: string}
        level: *level
        arguments: {type: [object, string], description: A string only when the model sent something that is not an object.}
        digest: {type: string}
        preview: {description: What the tool says that the call would do.}
        expires_at: *time
        requester: {type: string}
        hold:
          type: object
          description: Who must confirm. With no approvers, any operator or admin.
          properties: {approvers: *names, quorum: {type: integer}, exclude_requester: {type: boolean}, grant_seconds: {type: integer}}
        rule: {type: string}
        confirms: *names
        decision: {type: string, enum: [confirm, reject, modify]}
        reason: {type: string}
        status: {type: string, enum: [ok, error, invalid, denied, rejected, expired, cancelled, unknown, done, stopped, failed, limit]}
        result: {description: 'What the tool returned or, unless the status is ok, {"error": text}.'}
        happened: {type: boolean}
        error: {type: string}
        cause: {type: string}
        id: {type: string}
        code: *code
        message: {type: string}
        problems: *problems
