swagger: 2.0
paths:
  /users/{userId}:
    delete:
      parameters:
        - {name: id, in: path, type: integer}
        - {name: data, in: body, schema: {$ref: "#/definitions/Ids"}}
  /chat.post:
    post:
      operationId: post
      parameters:
        - {name: token, in: formData, type: string, required: true}
        - {name: to, in: formData, type: array, items: {type: string}}
        - {name: tag, in: query, type: array, collectionFormat: multi}
definitions:
  Ids: {type: array, items: {type: integer}}
