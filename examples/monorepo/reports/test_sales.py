from sales import cups_by_day


def test_orders_of_one_day_add_up():
    assert cups_by_day([("mon", 2), ("tue", 1), ("mon", 3)]) == {"mon": 5, "tue": 1}
