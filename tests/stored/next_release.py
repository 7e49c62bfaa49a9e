"""A release to come, with one more column, setting and kind of record. It opens what is stored.

It is a program, since the kernel is compiled for the columns that there are at first import.
"""

import dataclasses
import json
import pickle
import sys
from pathlib import Path

from pocketron.learning import migrations
from pocketron.learning.kernel import arrays
from pocketron.learning.kernel.columns import Column

if __name__ == "__main__":  # not when pytest imports it to look for doctests
    migrations.STEPS.append(lambda document: None)
    stars = Column("stars", "i8", initial=3, since=migrations.latest_version())
    arrays.TABLES["scalers"].append(stars)

from fastapi.testclient import TestClient

from pocketron import PocketPerceptron
from pocketron.api.app import create_app
from pocketron.api.config import Config
from pocketron.runtime.records import entries as records
from pocketron.runtime.state_machine import Record
from tests.stored import test_opening as opening
from tests.stored.observing import expectations, read


class Star(Record, tag="star"):
    feature: int

    def apply(self, machine):
        machine.model.arrays.scalers["stars"][self.feature] += 1


@dataclasses.dataclass(eq=False, repr=False)
class WithNewSetting(PocketPerceptron):
    patience: int = 7


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return WithNewSetting if name == "PocketPerceptron" else super().find_class(module, name)


def main(scratch):
    records.KINDS.append(Star)
    folder, config = opening.FOLDERS[0], Config(store=f"sqlite://{scratch}/store.db")
    (scratch / "store.db").write_bytes(read(folder / "store.db.gz"))
    with TestClient(create_app(config)) as http, TestClient(create_app(config)) as other:
        opening.assert_all_there(http, folder)

        async def star():
            queue = http.app.state.service.registry.queue("records")
            await queue.write(Star(1), records.encode_record(Star(1)))

        http.portal.call(star)
        export = other.get("/v1/models/records/export").content
    assert json.loads(PocketPerceptron.from_export(export).export())["scalers"]["stars"][:3] == [
        3,
        4,
        3,
    ]

    (scratch / "pickle").write_bytes(read(folder / "records.pickle.gz"))
    with (scratch / "pickle").open("rb") as file:
        model = Unpickler(file).load()
    assert (model.patience, model.clone().patience) == (7, 7)
    opening.assert_class_goes_on(model, expectations(folder)["records"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
