from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.web import access
from streamrec.web.access import AccessControl
from tests.support.rows import enroll_person, insert_sighting
from tests.support.web import TOKEN, create_client


def test_signed_url_grants_one_resource_until_expiry(client, store, monkeypatch):
    enroll_person(store, "Ada")
    insert_sighting(store, "Ada")
    url = client.post("/api/sightings.csv/link", params={"name": "Ada"}).json()["url"]
    assert TOKEN not in url
    with create_client(client.base_url, None) as anonymous_client:
        assert "Ada" in anonymous_client.get(url).text
        modified_urls = [url.replace("name=Ada&", ""), url.replace(".csv", ""), url + "&unknown=1"]
        assert {anonymous_client.get(modified).status_code for modified in modified_urls} == {401}
        assert anonymous_client.post(url).status_code == 401
        monkeypatch.setattr(access, "SIGNED_URL_LIFETIME_S", -1)
        expired_url = client.post("/api/sightings.csv/link").json()["url"]
        assert anonymous_client.get(expired_url).status_code == 401


@settings(derandomize=True, max_examples=100)
@given(st.text())
def test_arbitrary_text_is_neither_token_nor_signed_url(text):
    access_control = AccessControl()
    assert not access_control.verify_authorization(f"Bearer {text}")
    assert not access_control.verify_signed_url(text)
    assert access_control.verify_signed_url(access_control.sign_url("/x"))
    assert not AccessControl().verify_signed_url(access_control.sign_url("/x"))
