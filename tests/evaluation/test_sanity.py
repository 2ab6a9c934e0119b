from goldilex.evaluation.sanity import compute_intact_shares, format_copy_warnings


def test_intact_shares_count_only_lines_that_have_spans_or_numbers():
    pairs = [
        ("Hi {name}", "Hallo {name}"),
        ("Hi {name}", "Hallo {nam}"),
        ("Hi %s", "%s hallo %s"),
        ("<b>1,250.5</b> or two", "<b>1.250,5</b> oder 2"),
        ("86400 s", "8600 s"),
        ("3 and 3", "3"),
        ("9", "९"),
        ("Plain", "{erfunden}"),
    ]
    expected = {"spans_intact": 50, "numbers_intact": 50}
    assert compute_intact_shares(*zip(*pairs, strict=True)) == expected
    assert compute_intact_shares(["a"], ["b"]) == dict.fromkeys(expected, 100)


def test_a_score_below_copying_is_named():
    scores = {"bleu": 4.1, "bleu_copy": 4.1, "chrf": 13.3, "chrf_copy": 14.0}
    [warning] = format_copy_warnings(scores)
    assert "worse than copying the source (dev chrF 13.3 against 14.0)" in warning
    assert format_copy_warnings(scores | {"chrf": 15}) == []
