import hpack
from hypothesis import example, given
from hypothesis import strategies as st

from communicator.unity.headers import RepeatDecoder

fields = st.tuples(st.sampled_from([b":path", b"te"]), st.sampled_from([b"/a", b"/b", b"c" * 3000]))


@given(st.lists(st.tuples(st.lists(fields, max_size=3), st.integers(1, 3)), max_size=12))
@example([([(b"te", b"/a")], 3), ([(b"te", b"/b")], 3)])  # one block stands for each in turn
def test_repeated_headers_are_read_as_they_were_sent(calls):
    encoder, decoder = hpack.Encoder(), RepeatDecoder()
    for headers, repeats in calls:
        for _ in range(repeats):
            assert decoder.decode(encoder.encode(headers), raw=True) == headers


def test_a_block_that_adds_to_the_table_does_so_each_time():
    block, decoder = hpack.Encoder().encode([(b"te", b"/a")]), RepeatDecoder()
    for _ in range(2):
        decoder.decode(block, raw=True)
    assert decoder.decode(bytes([0x80 + 62, 0x80 + 63]), raw=True) == [(b"te", b"/a")] * 2


def test_a_repeat_is_not_decoded_again():
    block, decoder = hpack.Encoder().encode([(b":method", b"POST")]), RepeatDecoder()
    assert decoder.decode(block, raw=True) is decoder.decode(block, raw=True)
