import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

from pocketron import PocketPerceptron


def test_threads_may_share_a_model():
    model = PocketPerceptron(multiclass=True)

    def work(thread):
        for i in range(300):
            x = {"n": i, "id": f"{thread}-{i}"}
            model.learn_one(x, f"{thread}-{i % 5}")
            model.learn_many([x] * 20, [f"{thread}-0"] * 20)
            assert abs(sum(model.predict_proba_one(x).values()) - 1) < 1e-9
            if i % 100 == 0:
                pickle.loads(pickle.dumps(model))

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert PocketPerceptron.from_export(model.export()).counters["samples"] == 4 * 300 * 21
