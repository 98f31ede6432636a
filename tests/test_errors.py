import pickle

from streamrec.errors import EnrolmentError, FaceLocation, SourceError
from streamrec.values import Box

CHOICES = (FaceLocation(Box(1, 2, 30, 40), 1.5), FaceLocation(Box(90, 2, 30, 40), 3.0))


def test_message_excludes_remedy_and_choices():
    error = EnrolmentError("Cause.", remedy="at", choices=iter(CHOICES))
    assert (str(error), error.remedy, error.choices) == ("Cause.", "at", CHOICES)


def test_joined_refusals_keep_first_remedy_through_pickling():
    refusals = [
        SourceError("First."),
        EnrolmentError("Second.", remedy="at", choices=CHOICES),
        EnrolmentError("Third.", remedy="force"),
    ]
    error = pickle.loads(pickle.dumps(EnrolmentError.from_refusals(refusals)))
    assert type(error) is EnrolmentError
    assert (str(error), error.remedy, error.choices) == ("First. Second. Third.", "at", CHOICES)
    assert [refusal.remedy for refusal in error.refusals] == [None, "at", "force"]
