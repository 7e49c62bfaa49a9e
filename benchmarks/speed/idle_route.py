"""The peer over HTTP: a FastAPI route that parses a sample with Pydantic and does nothing."""

from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()


class Sample(BaseModel):
    x: dict[str, float]
    y: bool


@app.post("/v1/models/m/learn")
async def learn(sample: Sample) -> dict[str, bool]:
    return {"learned": False}
