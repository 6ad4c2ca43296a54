import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing


class Product:
    value = 1

    def step(self, n):
        self.value *= n

    def finalize(self):
        return self.value


def insert(path, n):
    with closing(sqlite3.connect(path, timeout=60)) as db, db:
        db.create_function("double", 1, lambda n: 2 * n)
        db.execute("insert into numbers values (double(?))", [n])


with tempfile.NamedTemporaryFile() as file, closing(sqlite3.connect(file.name)) as db:
    db.execute("create table numbers (n unique)")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(insert, [file.name] * 4, range(1, 5)))
        print(type(pool.submit(db.execute, "select 1").exception()))
    try:
        with db:
            db.executemany("insert into numbers values (?)", [[100], [2]])
    except sqlite3.IntegrityError as error:
        print(error)

    db.create_aggregate("product", 1, Product)
    db.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    db.set_trace_callback(print)
    print(db.execute("select product(n) from numbers").fetchall())
    print(db.execute("select n || '' as s from numbers order by s collate backwards").fetchall())
