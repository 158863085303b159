openapi: 3.0.3
servers: [{url: "https://{region}.shop.example/v1", variables: {region: {default: eu}}}]
paths:
  /orders:
    get:
      operationId: listOrders
      tags: [orders]
      parameters:
        - {name: key, in: query, required: true, schema: {type: string}}
        - {name: token, in: query, schema: {type: string}}
        - {name: customer, in: query, schema: {type: string}}
        - {name: state, in: query, schema: {type: array}}
        - {name: ids, in: query, explode: false, schema: {type: array}}
        - {name: any, in: query, style: pipeDelimited, schema: {type: array}}
        - {name: range, in: query, style: deepObject, schema: {type: object}}
        - {name: page, in: query, schema: {type: object}}
        - {name: where, in: query, content: {application/json: {schema: {type: array}}}}
        - {name: X-Note, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
  /orders/{id}/refund:
    parameters: [{$ref: "#/components/parameters/id"}]
    post:
      operationId: refund
      tags: [orders]
      parameters: [{name: Shop-Request-Id, in: header, schema: {type: string}}]
      requestBody: {content: {application/xml: {}, application/json: {schema: {$ref: "#/components/schemas/Refund"}}}}
  /customers/{customer}:
    put:
      requestBody: {content: {application/merge-patch+json: {schema: {properties: {customer: {type: string}}}}}}
  /categories:
    post:
      operationId: addCategory
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Category"}}}}
  /notes:
    post:
      operationId: addNote
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {text: {type: string}, meta: {type: object}}}
            encoding: {meta: {style: deepObject}}
    put:
      operationId: putNote
      requestBody: {content: {multipart/form-data: {schema: {properties: {text: {type: string}, scan: {type: string, format: binary}}}}}}
  /unusable:
    get: {operationId: broken, parameters: [{$ref: "#/components/parameters/gone"}]}
    put: {operationId: xml, requestBody: {content: {application/xml: {}}}}
    post: {operationId: outside, requestBody: {content: {application/json: {schema: {$ref: "legacy.yaml#/definitions/Ids"}}}}}
    patch: {operationId: upload, requestBody: {content: {multipart/form-data: {schema: {properties: {file: {format: binary}}}}}}}
components:
  securitySchemes:
    shopKey: {type: apiKey, in: query, name: key}
  parameters:
    id: {name: id, in: path, schema: {type: integer, maximum: 9223372036854775807}}
  schemas:
    Record:
      type: object
      properties: {created: {type: string, readOnly: true}, reason: {type: string, nullable: true, enum: [late, 404]}}
    Refund:
      allOf:
        - {$ref: "#/components/schemas/Record"}
        - required: [created, amount]
          properties: {amount: {type: number, minimum: "0.10", exclusiveMinimum: true}, code: {pattern: "^(?!x)", example: y}}
    Category:
      properties: {name: {type: string}, children: {type: array, items: {$ref: "#/components/schemas/Category"}}}
