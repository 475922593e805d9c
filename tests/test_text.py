import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccal import CcalError
from ccal.files.text import parse_table
from ccal.readers.posteriors.columns import recognise

VALUES = [[1.5, 1.25], [0.75, 1.0], [300.5, 2000.0]]


@pytest.fixture(autouse=True, scope="module", params=["compiled", "numpy"])
def parser(request):
    with pytest.MonkeyPatch.context() as patch:
        budget = np.inf if request.param == "numpy" else 0
        patch.setattr("ccal.files.text._bytes_left_for_numpy", budget)
        yield


def read(text):
    table = parse_table(text.encode(), recognise)
    known = {name: column for name, column in table.by_name(recognise).items() if recognise(name)}
    return [recognise(name)[0] for name in known], [column.tolist() for column in known.values()]


@pytest.mark.parametrize(
    "text",
    [
        "m1 q lambdat\n1.5 0.75 300.5\n1.25 1 2e3",
        "\ufeffM1,Q,LambdaT\r\n1.5,0.75,300.5\r\n,,\r\n1.25,1,2000\r\n\r\n",
        "m1;q;lambdat\r1,5;0,75;300,5\r1,25;1;2000\r",
        "m1\tq\tlambdat\t\n1,5\t0,75\t300,5\t\n1,25\t1\t2000\t\n",
        '"m1","q","lambdat"\n"1,5","0,75","300,5"\n"1,25","1","2000"\n',
        "Run 2017 08 17\n\n# m1 [Msun]  q  lambdat\n# made by me\n"
        " 1.5  .75 3.005D+02\n1.25 +1. 2000 # last\n",
        "m1,q,lambdat\nMsun,-,-\n1.5, 0.75, 300.5\nm1,q,lambdat\n1.25, 1, 2000\n",
        ',m1,note,q,lambdat\n0,1.5,"a, b",0.75,300.5\n1,1.25,,1,2000\n',
        "m1 snr_z q lambdat\n1.5 (1+2j) 0.75 300.5\n1.25 nan 1 2000\n",
        "| m1 | q | lambdat |\n|---|---|---|\n| 1.5 | 0.75 | 300.5 |\n| 1.25 | 1 | 2000 |\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert read(text) == (["mass_1", "mass_ratio", "lambda_tilde"], VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m1 q lambdat\n1.5 0.75 300\n\n1.25 1", "line 4 has 2 fields"),
        ("m1,q,lambdat\n1.5,0.75,300\n1.25,,20", "line 3 has '' for q"),
        ("m1;q;lambdat\n1.5;0.75;300\n1.25;1;2,000", "line 3 has '2,000' for lambdat"),
        ("m1 q\n1.5 0.75 300", "names 2 columns but rows have 3"),
        ("m1,q,lambdat\n1.5,0.75,300\n#DIV/0!,1,20", "line 3 has 'DIV/0!' for m1"),
        ("m1 q m1\n1.5 0.75 1.6", "share the name m1"),
        ("<html>Not found</html>", "no rows of numbers"),
    ],
)
def test_faults_name_the_line(text, message):
    with pytest.raises(CcalError, match=message):
        read(text)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=30),
    st.sampled_from(["{!r}", "{:.18e}", "{:.6g}", "{:.3f}"]),
    st.sampled_from([" ", ",", "\t", " ; "]),
)
def test_numbers_are_read_to_the_last_bit(numbers, pattern, separator):
    written = [pattern.format(number) for number in numbers]
    text = "\n".join(f"{word}{separator}1" for word in written)
    assert parse_table(text.encode(), bool).read([0])[0].tolist() == [
        float(word) for word in written
    ]


def test_many_long_numbers_match_numpy():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((20_000, 2)) * 10.0 ** rng.integers(-40, 40, (20_000, 2))
    text = "\n".join(f"{a:.18e} {b:.17g}" for a, b in values)
    np.testing.assert_array_equal(parse_table(text.encode(), bool).read([0, 1]).T, values)
