"""Routers of the native REST API.

A route's `name` is its OpenAPI `operationId`. That name, the route's parameters and the class and
field names of its models are public: generated clients depend on them.
"""
