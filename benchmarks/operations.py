"""What a server does when things go wrong. docs/benchmarks.md has the method.

python benchmarks/operations.py [kills] [restart] [overload] [soak]

The tests run the same functions, for less long.
"""

import asyncio
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx

from load import seconds
from servers import Postgres, crash, serving, wait_until

_PROBES = (Path(__file__).parent / "probes" / "dev.jsonl").read_text("utf-8").splitlines()
TEXTS = [json.loads(line)["text"] for line in _PROBES]
BATCH = 5


def documents(count):
    return {"documents": [{"text": text} for text in random.choices(TEXTS, k=count)]}


def batch_of(relation):
    patterns = (f"SUBJ {verb} OBJ" for verb in "met sued paid left joined".split()[:BATCH])
    return {"rules": [{"relation": relation, "pattern": pattern} for pattern in patterns]}


def megabytes(client):
    return sum(own.memory_info().rss for own in client.process.children(recursive=True)) / 1e6


@contextmanager
def repeating(*steps):
    """Each step runs on its own thread, over and over. Yields a count of their outcomes."""
    outcomes, done, lock = Counter(), threading.Event(), threading.Lock()

    def repeat(step):
        while not done.is_set():
            try:
                outcome = step()
            except httpx.TransportError:
                outcome = "no answer"
                time.sleep(0.01)
            with lock:
                outcomes[outcome] += 1

    with ThreadPoolExecutor(len(steps)) as pool:
        running = [pool.submit(repeat, step) for step in steps]
        try:
            yield outcomes
        finally:
            done.set()
    for own in running:
        own.result()


def extracting(client):
    return lambda: client.post("/v1/extract", json=documents(2)).status_code


def kills(database, count=50):
    """Every process gets SIGKILL at a random moment, while three clients write and two extract."""
    acknowledged, numbers = set(), itertools.count()
    for number in range(count + 1):
        with serving("--rules-db", database, "--workers", 2) as client:
            stored = Counter(rule["relation"] for rule in client.get("/v1/rules").json()["rules"])
            if number == count:
                break

            def write(client=client):
                relation = f"r{next(numbers)}"
                if client.post("/v1/rules", json=batch_of(relation)).status_code == 201:
                    acknowledged.add(relation)
                    return "written"
                return "refused"

            with repeating(write, write, write, *[extracting(client)] * 2) as outcomes:
                wait_until(lambda: outcomes["written"])
                time.sleep(random.uniform(0, 0.4))
                crash(client.process)
    return {
        "acknowledged batches": len(acknowledged),
        "lost": len(acknowledged - stored.keys()),
        "half applied": sum(size != BATCH for size in stored.values()),
        "stored, with the answer cut off": len(stored.keys() - acknowledged),
    }


def restart(postgres, away=5.0, writes=30):
    """Two replicas extract all the while that PostgreSQL crashes and comes back."""
    options = "--rules-db", postgres.new_database(), "--workers", 1
    with serving(*options) as one, serving(*options) as two:

        def write(relation):
            return one.post("/v1/rules", json=batch_of(relation))

        def lag(relation):
            version = write(relation).json()["rules_version"]
            answer = lambda: two.post("/v1/extract", json=documents(0)).json()  # noqa: E731
            return seconds(wait_until, lambda: answer()["rules_version"] >= version)

        with repeating(*map(extracting, [one, one, two, two])) as outcomes:
            lags = [lag(f"before{number}") for number in range(writes)]
            postgres.stop()
            try:
                refused = write("away").status_code
                wait_until(lambda: "relground_store_up 0.0" in two.get("/metrics").text)
                kept = len(two.get("/v1/rules").json()["rules"])
                time.sleep(away)
            finally:
                postgres.start()
            back = seconds(wait_until, lambda: write("back").status_code == 201)
            lags += [lag(f"after{number}") for number in range(writes)]
    return {
        "extractions by status": dict(outcomes),
        "a write while it is away": refused,
        "rules listed while it is away": kept,
        "seconds until a write succeeds again": round(back, 2),
        "longest lag of the other replica, seconds": round(max(lags), 2),
    }


async def _at_rate(url, rate, duration):
    """Requests leave on time, whether or not the earlier ones have been answered."""
    statuses, waits, idle, tasks = Counter(), [], [], []

    async def ask():
        body, began = json.dumps(documents(32)).encode(), time.perf_counter()
        head = (
            f"POST /v1/extract HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        while idle and idle[-1][0] < began - 2:  # The server closes a connection that rests.
            idle.pop()[2].close()
        reader, writer = (
            idle.pop()[1:] if idle else await asyncio.open_connection(url.host, url.port)
        )
        try:
            writer.write(head.encode() + body)
            answer = (await reader.readuntil(b"\r\n\r\n")).lower()
            await reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
        except (OSError, EOFError):
            statuses["no answer"] += 1
            return
        statuses[status := int(answer.split()[1])] += 1
        waits.extend([time.perf_counter() - began] * (status == 200))
        idle.append((time.perf_counter(), reader, writer))

    began = time.perf_counter()
    for number in range(int(rate * duration)):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        tasks.append(asyncio.create_task(ask()))
    await asyncio.gather(*tasks)
    for *_, writer in idle:
        writer.close()
    return statuses, waits, time.perf_counter() - began


def overload(database, *options, duration=30):
    """Requests of 32 sentences, at ten times the rate that the server can answer."""
    with serving("--rules-db", database, *options) as client:

        def median_ms():
            return round(
                1000 * statistics.median(seconds(extracting(client)) for _ in range(50)), 1
            )

        def large():
            return client.post("/v1/extract", json=documents(32)).status_code

        with repeating(*[large] * 4) as outcomes:
            time.sleep(duration / 5)
        capacity, before, memory = outcomes[200] * 5 / duration, median_ms(), megabytes(client)
        with repeating(lambda: time.sleep(0.25) or megabytes(client)) as sizes:
            statuses, waits, spent = asyncio.run(_at_rate(client.base_url, 10 * capacity, duration))
        return {
            "it can answer, a second": round(capacity, 1),
            "by status": dict(statuses),
            "answered meanwhile, a second": round(statuses[200] / spent, 1),
            "longest wait for an answer, seconds": round(max(waits), 1),
            "workers' MB before, and at most": (round(memory), round(max(sizes))),
            "median ms before, and right after": (before, median_ms()),
        }


def soak(database, minutes=10):
    """Four clients extract, while one adds, edits and deletes rules and terms without a pause."""
    numbers, live = itertools.count(), []
    with serving("--rules-db", database) as client:

        def change():
            number = next(numbers)
            answers = [client.post("/v1/rules", json=batch_of(f"r{number}"))]
            live.extend(f"/v1/rules/{rule['id']}" for rule in answers[0].json()["rules"])
            edited = {"relation": f"r{number}", "pattern": f"SUBJ word{number} OBJ"}
            answers.append(client.put(live[-1], json=edited))
            answers.append(client.put("/v1/terms/THING", json={"terms": [f"thing{number}"]}))
            answers += [client.delete(live.pop(0)) for _ in range(len(live) - 100)]
            return f"{len(answers)} changes" if all(own.is_success for own in answers) else "failed"

        with repeating(change, *[extracting(client)] * 4) as outcomes:
            sizes = [time.sleep(60) or round(megabytes(client)) for _ in range(minutes)]
    return {"by outcome": dict(outcomes), "workers' MB after each minute": sizes}


def main():
    for name in sys.argv[1:] or ("kills", "restart", "overload", "soak"):
        with tempfile.TemporaryDirectory() as scratch:
            if name == "restart":
                with Postgres() as postgres:
                    figures = restart(postgres)
            else:
                figures = globals()[name](Path(scratch) / "rules.db")
            print(name, *(f"  {what}: {value}" for what, value in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
