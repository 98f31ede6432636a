import re
from urllib.parse import unquote

from hypothesis import given, settings
from hypothesis import strategies as st

from streamrec.outputs.alerts.topics import MqttTopics


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(st.sampled_from("/+#% a2F\uffff\u200d") | st.characters(codec="utf-8"), min_size=1))
def test_any_name_encodes_to_one_topic_level(name):
    payloads = MqttTopics("p").build_retained_payloads({1: name}, set())
    (topic,) = [topic for topic in payloads if topic.startswith("p/people")]
    assert re.fullmatch("p/people/[^/+#]+", topic) and topic.isprintable()
    assert unquote(topic.removeprefix("p/people/")) == name
