"""Small simulated files with a signal that is known by construction."""

import csv
from datetime import datetime, timedelta

import numpy as np

START = datetime(2024, 1, 1)


def write_csv(path, rows, names=None):
    """`names` renames columns, and drops those that it maps to None."""
    names = names or {}
    kept = [column for column in rows[0] if names.get(column, column) is not None]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([[names.get(c, c) for c in kept], *([row[c] for c in kept] for row in rows)])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def orders(days=300, customers=300):
    """Customers order at their own pace until they leave, and a complaint makes leaving likelier."""
    rng, rows = np.random.default_rng(0), []
    for customer in range(customers):
        day, gap, size = rng.uniform(0, 300), rng.lognormal(2.3, 0.9), rng.lognormal(3, 0.6)
        while day < 400:
            complained = rng.random() < 0.1
            rows.append(
                {
                    "customer_id": f"c{customer}",
                    "ordered_at": START + timedelta(seconds=int(day * 86400)),
                    "amount": int(size * rng.uniform(0.5, 1.5)) + 1,
                    "channel": "complaint" if complained else rng.choice(["web", "app"]),
                }
            )
            day += 1000 if rng.random() < (0.4 if complained else 0.01) else rng.exponential(gap)
    return [row for row in rows if row["ordered_at"] < START + timedelta(days)]


def views(days=100, users=250):
    """Each user keeps mostly to one of eight shelves of twelve items."""
    rng = np.random.default_rng(0)
    rows = [
        {
            "user_id": user,
            "item_id": (user % 8 if rng.random() < 0.9 else rng.integers(8)) * 12 + rng.integers(12),
            "seen_at": START + timedelta(seconds=int(rng.uniform(0, 120) * 86400)),
        }
        for user in range(users)
        for _ in range(10)
    ]
    return [row for row in rows if row["seen_at"] < START + timedelta(days)]


def houses(count=300, first=0):
    """Price follows area and town; `sold` and `band` follow price."""
    rng, rows = np.random.default_rng(first), []
    for number in range(first, first + count):
        area, town = int(rng.integers(30, 150)), rng.choice(["Ash", "Elm", "Oak"])
        price = round(area * {"Ash": 1, "Elm": 1.5, "Oak": 2.5}[town] + rng.normal(0, 8), 2)
        rows.append(
            {
                "house_id": number,
                "area": area,
                "town": town,
                "listed": (START + timedelta(int(rng.integers(200)))).date(),
                "price": price,
                "sold": "yes" if price < 140 else "no",
                "band": "low" if price < 100 else "mid" if price < 180 else "high",
            }
        )
    return rows
