"""A release to come, with one more member, setting and kind of record. It opens what is stored."""

import dataclasses
import io
import json
import pickle
from types import MappingProxyType

from pocketron import PocketPerceptron
from pocketron.api.routes import models
from pocketron.learning import learner
from pocketron.learning.columns import COUNT
from pocketron.learning.members.member import Member, Output
from pocketron.learning.mixing.mixes import members_for
from pocketron.learning.saving import old
from pocketron.runtime.records import entries
from pocketron.runtime.state_machine import Record
from tests.stored import test_opening as opening
from tests.stored.observing import expectations, read


class Stars(Member):
    saved = MappingProxyType({"stars": COUNT})

    def __init__(self):
        super().__init__(Output("stars", 0.0))
        self.stars = 3


def members_with_stars(settings, *parts):
    more = {"stars": Stars()} if settings.use == "blend" else {}
    return members_for(settings, *parts) | more


class Star(Record, tag="star"):
    more: int

    def apply(self, machine):
        machine.model.learner.named_members["stars"].stars += self.more


@dataclasses.dataclass(eq=False, repr=False)
class WithNewSetting(PocketPerceptron):
    patience: int = 7


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return WithNewSetting if name == "PocketPerceptron" else super().find_class(module, name)


def test_old_data_opens(monkeypatch, tmp_path, open_app):
    monkeypatch.setattr(old, "STEPS", [*old.STEPS, lambda document: None])
    monkeypatch.setattr(entries, "KINDS", [*entries.KINDS, Star])
    monkeypatch.setattr(learner, "members_for", members_with_stars)
    monkeypatch.setattr(models, "LARGE_BYTES", 2**30)  # another process would lack the member
    folder = opening.FOLDERS[1]
    (tmp_path / "store.db").write_bytes(read(folder / "store.db.gz"))
    http, other = open_app(), open_app()
    opening.assert_all_there(http, folder)

    async def star():
        queue = http.app.state.service.registry.queue("blended")
        await queue.write(Star(1), entries.encode_record(Star(1)))

    http.portal.call(star)
    export = other.get("/v1/models/blended/export").content
    assert json.loads(PocketPerceptron.from_export(export).export())["arrays"]["stars"][
        "stars"
    ] == [4]

    model = Unpickler(io.BytesIO(read(folder / "blended.pickle.gz"))).load()
    assert (model.patience, model.clone().patience) == (7, 7)
    opening.assert_class_goes_on(model, expectations(folder)["blended"])
