"""The routes, as FastAPI routers."""
