overlay: 1.0.0
info: {title: The schemas alone, version: "1"}
actions:
  - {target: $.paths.*, remove: true}
  - {target: $.security, remove: true}
  - {target: $.components.parameters, remove: true}
  - {target: $.components.responses, remove: true}
  - {target: $.components.securitySchemes, remove: true}
