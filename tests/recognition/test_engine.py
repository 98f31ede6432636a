import shutil
from contextlib import nullcontext

import streamrec
from tests.support.samples import HOPPER, RESEARCH_DIRECTORY, needs_research_data
from tests.support.scenes import crop_head, make_frames

BUILT_IN = {"detector": "blazeface", "embedder": "none"}


def read_contents(recognizer):
    return recognizer.people(), recognizer.strangers(), list(recognizer.sightings())


def test_templates_are_rebuilt_once_with_progress(database_path, recognizer):
    recognizer.enroll("Grace", HOPPER)
    progress = []

    def start_rebuild(photo_count):
        return nullcontext(lambda fraction: progress.append((photo_count, fraction)))

    callbacks = streamrec.ModelCallbacks(on_rebuild=start_rebuild)
    for _ in range(2):
        with streamrec.open(database_path, descriptor="grab", callbacks=callbacks) as reopened:
            assert reopened.identify(HOPPER)[0].name == "Grace"
    assert progress == [(1, 1)]


def test_people_and_strangers_persist_from_the_default_to_the_built_in_configuration(
    database_path, models_directory
):
    with streamrec.open(database_path, models_dir=models_directory) as recognizer:
        assert recognizer.prepare().detector == "yunet"
        recognizer.enroll("Grace", HOPPER)
        list(recognizer.watch(make_frames((2, "Grace", "Eileen"))))
        original_contents = read_contents(recognizer)
    with streamrec.open(database_path, **BUILT_IN) as recognizer:
        assert read_contents(recognizer) == original_contents
        sightings = recognizer.watch(make_frames((2, "Grace", "Eileen")))
        assert {sighting.name for sighting in sightings} == {"Grace", None}
        (stranger,) = recognizer.strangers()
        assert (stranger.id, stranger.sightings) == (original_contents[1][0].id, 2)
    with streamrec.open(database_path, models_dir=models_directory) as recognizer:
        assert len(recognizer.search(crop_head("Eileen"))) == 2
        recognizer.name(stranger.id, "Eileen")
        assert recognizer.identify(crop_head("Eileen"))[0].name == "Eileen"


@needs_research_data
def test_format_1_database_works_in_both_configurations(database_path, models_directory):
    shutil.copyfile(RESEARCH_DIRECTORY / "data/databases/format-1.db", database_path)
    with streamrec.open(database_path, **BUILT_IN) as recognizer:
        original_contents = _, strangers, sightings = read_contents(recognizer)
    named_sighting = next(sighting for sighting in sightings if sighting.name)
    for options, is_fused in (({"models_dir": models_directory}, True), (BUILT_IN, False)):
        with streamrec.open(database_path, **options) as recognizer:
            (face,) = recognizer.identify(recognizer.thumbnail(named_sighting.id))
            assert (face.name, "sface" in face.descriptor) == (named_sighting.name, is_fused)
            results = recognizer.search(recognizer.thumbnail(strangers[0].best_sighting))
            assert strangers[0].id in {result.sighting.stranger for result in results}
            assert read_contents(recognizer) == original_contents
