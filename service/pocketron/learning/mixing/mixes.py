"""Which members a model has beside its perceptron. Each is saved under its name here."""

from pocketron.learning.members.class_means import ClassMeans
from pocketron.learning.members.forest import Forest
from pocketron.learning.members.label_shares import LabelShares
from pocketron.learning.members.line import Line
from pocketron.learning.members.member import Member, Output
from pocketron.learning.members.naive_bayes import NaiveBayes
from pocketron.learning.members.neighbors import Neighbors
from pocketron.learning.members.reservoir import Reservoir
from pocketron.learning.members.shapes import Shapes
from pocketron.learning.members.trees import Trees
from pocketron.learning.settings import Settings
from pocketron.learning.statistics.profiles import Profiles
from pocketron.learning.statistics.scaler import Scaler

STEADY_FORGETTING, QUICK_FORGETTING = 1.5e-4, 0.5


def members_for(settings: Settings, profiles: Profiles, scaler: Scaler) -> dict[str, Member]:
    if settings.use not in ("auto", "linear", "blend"):
        return {}
    steady = Output("steady", 0.3, has_base_rate=True)
    quick = Output("quick", 0.1, follows_latest=True, has_base_rate=True)
    members: dict[str, Member] = {
        "steady": Line(steady, scaler, STEADY_FORGETTING),
        "quick": Line(quick, scaler, QUICK_FORGETTING),
        "class_means": ClassMeans(profiles),
        "label_shares": LabelShares(),
    }
    if settings.use == "blend":
        neighbors = Neighbors(profiles, scaler, settings.neighbors)
        members["shapes"] = Shapes(scaler, settings.multiclass)
        members["naive_bayes"] = NaiveBayes(profiles)
        members["neighbors"] = neighbors
        members["forest"] = Forest(neighbors)
        members["reservoir"] = reservoir = Reservoir(neighbors, settings.neighbors)
        members["trees"] = Trees(reservoir)
    return members
