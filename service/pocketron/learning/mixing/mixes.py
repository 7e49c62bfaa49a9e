"""Which members a model has beside its perceptron. Each is saved under its name here."""

from pocketron.learning.members.bayes import STEADY_FORGETTING
from pocketron.learning.members.class_means import ClassMeans
from pocketron.learning.members.forest import Forest
from pocketron.learning.members.label_shares import LabelShares
from pocketron.learning.members.line import Line
from pocketron.learning.members.member import Member, Output
from pocketron.learning.members.naive_bayes import NaiveBayes
from pocketron.learning.members.neighbors import Neighbors
from pocketron.learning.members.shapes import Shapes
from pocketron.learning.settings import Settings


def linear(settings: Settings) -> dict[str, Member]:
    return {
        "steady": Line(Output("steady", 0.3, has_base_rate=True), STEADY_FORGETTING),
        "quick": Line(
            Output("quick", 0.1, follows_latest=True, has_base_rate=True), forgetting=0.5
        ),
        "class_means": ClassMeans(),
        "label_shares": LabelShares(),
    }


def blend(settings: Settings) -> dict[str, Member]:
    neighbors = Neighbors(settings.neighbors)
    return linear(settings) | {
        "shapes": Shapes(settings.multiclass),
        "naive_bayes": NaiveBayes(),
        "neighbors": neighbors,
        "forest": Forest(window=neighbors),
    }


MIXES = {"auto": linear, "linear": linear, "blend": blend}
