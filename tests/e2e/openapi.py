"""Checks replies against the server's own description of them."""

import re

from jsonschema import Draft202012Validator


def closed(schema):
    """Replies may gain fields, so the description allows others; a test must not."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **inner} if "properties" in schema else inner


class Description:
    def __init__(self, server):
        self.server, self.document = server, server.ok("GET", "/v1/openapi.json")
        self.unchecked = {(m.upper(), p) for p, ops in self.document["paths"].items() for m in ops}

    def check(self, method, route, status=200, id="", query="", body=None):
        reply = self.server.call(method, re.sub(r"{\w+}", id, route) + query, body)
        assert reply.status == status, reply.body
        responses = self.document["paths"][route][method.lower()]["responses"]
        described = responses.get(str(status)) or self.document["components"]["responses"]["Error"]
        assert all(name in reply.headers for name in described.get("headers", {}))
        kind = reply.headers.get_content_type()
        content = described.get("content", {})
        assert kind in content or "*/*" in content or not (content or reply.body)
        if kind == "application/json" and reply.body:
            schema = {**content[kind]["schema"], "components": self.document["components"]}
            Draft202012Validator(closed(schema)).validate(reply.json)
        self.unchecked.discard((method, route))
        return reply
