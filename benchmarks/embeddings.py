"""Routes texts by a pretrained model's vectors. docs/text.md quotes its figure.

It needs `pip install onnxruntime tokenizers huggingface_hub`. Run it in the folder that holds the
intents files of docs/accuracy.md.
"""

import csv
import gzip

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

from pocketron import PocketPerceptron

NAME = "Xenova/all-MiniLM-L6-v2"
tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.no_padding()
network = InferenceSession(hf_hub_download(NAME, "onnx/model.onnx"))


def embed(text):
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    mean = network.run(None, inputs)[0][0].mean(axis=0)
    return mean / np.linalg.norm(mean)


def read(path, count):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[:count]
    return np.array([embed(row["text"]) for row in rows]), [row["intent"] for row in rows]


model = PocketPerceptron(multiclass=True)
model.learn_many(*read("intents-train.csv.gz", 500))
vectors, intents = read("intents-test.csv.gz", 1000)
print(np.mean(model.predict_many(vectors) == intents))
