"""What the blend's kept samples are worth, on a chessboard whose squares are visited in turn.

python -m benchmarks.blend
"""

from benchmarks.tables import print_table
from pocketron import PocketPerceptron
from tests.support.jobs import chessboard


def percent_wrong(samples, **settings):
    model = PocketPerceptron(multiclass=True, **settings)
    model.learn_many(*zip(*samples, strict=True))
    return f"{100 * model.metrics['served']['errors'] / len(samples):.2f}"


if __name__ == "__main__":
    models = {"Default": {}, "`neighbors=0`": {"use": "blend", "neighbors": 0}}
    models["Blend"] = {"use": "blend"}
    boards = {stay: chessboard(20_000, seed=1, stay=stay, colours=8) for stay in (10, 40)}
    rows = (
        [stay, *(percent_wrong(samples, **settings) for settings in models.values())]
        for stay, samples in boards.items()
    )
    print_table("Percent wrong on a chessboard", ["Samples in a visit", *models], rows)
