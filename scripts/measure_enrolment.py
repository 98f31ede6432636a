"""Measure the identity checks of enrolment on LFW. docs/review.md has the results.

Each group of 40 people is enrolled from three photos each. A fourth photo is then offered under
the next person's name, and under its own. The next group's fourth photos stand for people who
are not enrolled.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import streamrec
from streamrec.errors import EnrolmentError

GROUP_SIZE = 40
type People = dict[str, list[Path]]


def find_refusal(recognizer: streamrec.Recognizer, name: str, photo: Path) -> str | None:
    """Return why `photo` is refused for `name`, or None. The gallery is left unchanged."""
    try:
        result = recognizer.enroll(name, photo, face="center")
    except EnrolmentError as error:
        return str(error).removeprefix(str(photo))
    if result.added:
        recognizer.remove_photo(recognizer.photos(name)[-1].id)
    return None


def measure_group(
    recognizer: streamrec.Recognizer, people: People, outsiders: People
) -> Counter[str]:
    roster = {name: photos[:3] for name, photos in people.items()}
    counts: Counter[str] = Counter()
    for result in recognizer.enroll_all(roster, face="center"):
        counts["first_three_refused"] += len(result.refused)
    names = list(people)
    for name, next_name, outsider in zip(names, names[1:] + names[:1], outsiders, strict=True):
        refusal = find_refusal(recognizer, next_name, people[name][3])
        counts["other_name_accepted"] += refusal is None
        counts["owner_named"] += name in (refusal or "")
        counts["own_name_accepted"] += find_refusal(recognizer, name, people[name][3]) is None
        counts["outsider_accepted"] += not find_refusal(recognizer, name, outsiders[outsider][3])
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw_directory", type=Path)
    parser.add_argument("--groups", type=int, nargs="+", default=[0, 1, 2, 3])
    parser.add_argument("--models-dir", type=Path)
    parser.add_argument("--built-in", action="store_true")
    arguments = parser.parse_args()
    directories = sorted(filter(Path.is_dir, arguments.lfw_directory.iterdir()))
    photo_lists = [(directory.name, sorted(directory.iterdir())) for directory in directories]
    people = [(name, photos) for name, photos in photo_lists if len(photos) >= 4]
    for index in arguments.groups:
        group = people[index * GROUP_SIZE : (index + 2) * GROUP_SIZE]
        with (
            tempfile.TemporaryDirectory() as directory,
            streamrec.open(
                Path(directory, "faces.db"),
                detector="blazeface" if arguments.built_in else "yunet",
                embedder="none" if arguments.built_in else "sface",
                models_dir=arguments.models_dir,
            ) as recognizer,
        ):
            counts = measure_group(recognizer, dict(group[:GROUP_SIZE]), dict(group[GROUP_SIZE:]))
        print(json.dumps({"group": index, **counts}), flush=True)


if __name__ == "__main__":
    main()
