import pytest

from streamrec.errors import UsageError
from streamrec.evaluate.methods import Method


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("scbp", "DESCRIPTOR\\+MATCHER"),
        ("sift+svm", "one of lbp"),
        ("grab:size=3+svm", "options of grab"),
        ("grab:windows=a+svm", "Invalid value 'a'"),
        ("grab:windows=4+svm", "odd"),
        ("cbp:filters=x+svm", "pca"),
        ("cbp:filters=pca,rho=0.9+svm", "rho cannot be combined"),
        ("scbp:cells=100+svm", "dimensions"),
    ],
)
def test_invalid_method_raises_usage_error(text, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        Method.from_string(text)
