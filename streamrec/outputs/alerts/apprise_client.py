"""Construction of an Apprise client. The import is slow, so callers defer it."""

import logging

from apprise import Apprise, AppriseAsset

from streamrec.errors import UsageError

# Apprise's log records can contain URLs and message bodies.
logging.getLogger("apprise").propagate = False


def create_apprise_client(url: str) -> Apprise:
    """Raise `UsageError` unless `url` is one valid Apprise URL. No connection is made."""
    # Without the image URLs, recipients load no icon from Apprise's repository.
    asset = AppriseAsset(
        app_id="streamrec",
        app_desc="streamrec",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        async_mode=False,
    )
    client, service = Apprise(asset=asset), Apprise.instantiate(url, asset=asset)
    if service is None or not client.add(service):
        raise UsageError("The `notify` URL must be an Apprise URL, such as ntfys://host/topic.")
    return client
