"""Changing what a store holds behind the service's back, in the same terms for both stores."""

import sqlite3
from contextlib import closing


class OnRedis:
    def __init__(self, redis):
        self.url = redis.url
        self.client = redis.client

    def key(self, name, part):
        return f"pocketron:{{{name}}}:{part}"

    def contents(self, name):
        return [self.client.dump(self.key(name, part)) for part in ("log", "snapshot")]

    def back_up(self, name):
        """Gives the function that rolls the model back to now."""
        keys = [self.key(name, part) for part in ("log", "snapshot", "summary")]
        dumps = {key: self.client.dump(key) for key in keys}

        def roll_back():
            with self.client.pipeline() as together:
                for key, dump in dumps.items():
                    together.restore(key, 0, dump, replace=True)
                together.execute()

        return roll_back

    def change_snapshot(self, name, change):
        """`change` maps the bytes to new ones, or to None to remove them."""
        key = self.key(name, "snapshot")
        if (data := change(self.client.hget(key, "data"))) is None:
            self.client.delete(key)
        else:
            self.client.hset(key, "data", data)

    def change_entry(self, name, number, change):
        key = self.key(name, "log")
        entries = self.client.xrange(key)
        with self.client.pipeline() as together:
            together.delete(key)
            for entry_id, fields in entries:
                if entry_id == b"%d-0" % number:
                    fields[b"payload"] = change(fields[b"payload"])
                if fields[b"payload"] is not None:
                    together.xadd(key, fields, entry_id)
            together.execute()


class OnSqlite:
    def __init__(self, folder):
        self._path = folder / "store.db"
        self.url = f"sqlite://{self._path}"

    def _connect(self):
        return closing(sqlite3.connect(self._path, timeout=30, isolation_level=None))

    def contents(self, name):
        with self._connect() as db:
            return [
                db.execute(f"SELECT * FROM {table} WHERE model = ?", [name]).fetchall()
                for table in ("log", "snapshots")
            ]

    def back_up(self, name):
        backup = sqlite3.connect(":memory:")
        with self._connect() as db:
            db.backup(backup)

        def roll_back():
            with closing(backup), self._connect() as db:
                backup.backup(db)

        return roll_back

    def change_snapshot(self, name, change):
        self._change("snapshots", "data", "model = ?", [name], change)

    def change_entry(self, name, number, change):
        self._change("log", "payload", "model = ? AND number = ?", [name, number], change)

    def _change(self, table, column, where, values, change):
        with self._connect() as db:
            [(old,)] = db.execute(f"SELECT {column} FROM {table} WHERE {where}", values)
            if (new := change(old)) is None:
                db.execute(f"DELETE FROM {table} WHERE {where}", values)
            else:
                db.execute(f"UPDATE {table} SET {column} = ? WHERE {where}", [new, *values])
