from collections import Counter


def cups_by_day(orders):
    totals = Counter()
    for day, cups in orders:
        totals[day] += cups
    return dict(totals)
