"""The configuration file, and the service that runs it and reloads it."""

from streamrec.service.configuration import Configuration, read_configuration
from streamrec.service.runner import Service
from streamrec.service.server_settings import ServerSettings

__all__ = ["Configuration", "ServerSettings", "Service", "read_configuration"]
