"""The web page and REST API of `streamrec serve`, built on the public Python API."""
