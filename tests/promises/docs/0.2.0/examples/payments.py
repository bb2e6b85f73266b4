"""Writes payments.csv and accounts.csv: made-up accounts that mostly pay within their own circle."""

import csv
import datetime
import random
from pathlib import Path

CIRCLES, MEMBERS, PAYMENTS = 20, 25, 10_000


def main() -> None:
    draw = random.Random(1)
    accounts = [f"A{number}" for number in range(CIRCLES * MEMBERS)]

    with Path("accounts.csv").open("w", newline="") as file:
        rows = [
            (key, draw.choice(["LV", "EE", "LT", "FI", "XX"]), round(draw.random() ** 4, 3))
            for key in accounts
        ]
        csv.writer(file).writerows([("id", "country", "risk"), *rows])

    with Path("payments.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["payment_id", "from_account", "to_account", "amount", "day"])
        for number in range(PAYMENTS):
            first = draw.randrange(CIRCLES) * MEMBERS
            payer, payee = draw.sample(
                accounts[first : first + MEMBERS] if draw.random() < 0.95 else accounts, 2
            )
            day = datetime.date(2024, 10, 1) + datetime.timedelta(draw.randrange(365))
            writer.writerow([number, payer, payee, round(draw.lognormvariate(7, 1), 2), day])


if __name__ == "__main__":
    main()
