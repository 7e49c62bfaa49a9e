"""A model on a server, as a river classifier."""

from typing import Any, Self

from river import base

from pocketron.client import Client, Prediction
from pocketron.errors import NotFoundError


class RemoteClassifier(base.Classifier):
    """Each call is one request, and `learn_one` returns once the sample is stored.

    The first sample creates the model if need be; until then it predicts None, as river's
    classifiers do. A copy or a clone is another handle on the same model.
    """

    def __init__(self, name: str, client: Client) -> None:
        self.name = name
        self.client = client

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)(self.name, self.client)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        return type(self)(**{"name": self.name, "client": self.client, **(new_params or {})})

    @property
    def _multiclass(self) -> bool:
        try:
            return bool(self.client.state(self.name)["config"]["multiclass"])
        except NotFoundError:
            return False

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        self.client.learn(self.name, [(x, y) if w == 1 else (x, y, w)])

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        prediction = self._predict(x)
        return prediction["label"] if prediction else None

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        prediction = self._predict(x)
        chances = prediction["probabilities"] if prediction else []
        return {chance["label"]: chance["probability"] for chance in chances}

    def _predict(self, x: dict[Any, Any]) -> Prediction | None:
        try:
            return self.client.predict(self.name, x)
        except NotFoundError:
            return None
