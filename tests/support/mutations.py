"""Damage that gets past a format's framing, and so reaches the code behind it."""

import re
import struct
import zlib

from google.protobuf import empty_pb2, unknown_fields
from google.protobuf.message import DecodeError

from communicator.unity.wire import field_prefix, varint

_NUMBERS = [0, 1, 2, 3, 4, 127, 255, 4096, 4097, 65536, 2**24, 2**31 - 1, 2**32 - 1, 2**64 - 1, 2**64 - 2**31]
_WORDS = [
    *(
        "",
        "~",
        "-1",
        "0",
        "1e999",
        "1e18",
        ".nan",
        "9" * 5000,
        "true",
        "[]",
        "{}",
        "[[1]]",
        "{a: {b: 1}}",
        "x",
    ),
    *(
        "&a [*a]",
        "*a",
        "!!python/object/apply:os.getcwd []",
        "!!binary x",
        "<<",
        "? [1]",
        "\t",
        '"\\0"',
        "\0",
    ),
    *('"\\ud800"', "~nobody/x", "[" * 500, "sac", "poca", "curriculum", "default", "behaviors", "é"),
]
_PNG = b"\x89PNG\r\n\x1a\n"


def mutated_bytes(data, random):
    start = random.randrange(len(data) + 1)
    end = min(start + random.choice([0, 1, 1, 4, 4, 50]), len(data))
    number = struct.pack(random.choice(["<I", ">I"]), random.choice(_NUMBERS) % 2**32)
    middle = random.choice([b"", random.randbytes(end - start), number, data[start:end] * 2])
    return data[:start] + middle + (data[end:] if random.random() < 0.9 else b"")


def mutated_png(data, random):
    """One chunk is changed, dropped or repeated, and its checksum made right."""
    chunks, offset = [], len(_PNG)
    while offset + 12 <= len(data) and not (chunks and chunks[-1].startswith(b"IEND")):
        (length,) = struct.unpack_from(">I", data, offset)
        chunks.append(data[offset + 4 : offset + 8 + length])
        offset += 12 + length
    if not chunks or random.random() < 0.2:
        return mutated_bytes(data, random)
    index = random.randrange(len(chunks))
    chunk = chunks[index]
    flipped = bytearray(chunk)
    flipped[random.randrange(len(chunk))] = random.choice([0, 1, 2, 3, 4, 6, 16, 255])
    extra = random.choice([b"PLTE", b"tRNS", b"zTXt", b"iCCP", b"acTL", b"fcTL", b"gAMA", b"iTXt", b"eXIf"])
    extra += random.choice(
        [random.randbytes(random.choice([0, 3, 8, 26])), b"a\0\0" + zlib.compress(bytes(2**21))]
    )
    chunks[index : index + 1] = random.choice(
        [[], [chunk] * 2, [bytes(flipped)], [chunk[:4] + mutated_bytes(chunk[4:], random)], [chunk, extra]]
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return _PNG + b"".join(framed) + data[offset:]


def mutated_message(data, random):
    """One protobuf field, at any depth."""
    if data.startswith(_PNG):
        return mutated_png(data, random)
    try:
        parsed = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data))
        fields = [(field.field_number, field.wire_type, field.data) for field in parsed]
    except DecodeError:
        fields = []
    if not fields or any(kind not in (0, 2, 5) for _, kind, _ in fields) or random.random() < 0.03:
        numbers = b"".join(map(varint, random.choices(_NUMBERS, k=random.randrange(5))))
        return random.choice([mutated_bytes(data, random), numbers])
    weights = [len(value) ** 0.5 + 1 if kind == 2 else 1 for _, kind, value in fields]
    (index,) = random.choices(range(len(fields)), weights)
    number, kind, value = fields[index]
    if random.random() < 0.1:
        fields[index : index + 1] *= random.choice([0, 2, 30])
    else:
        fields[index] = number, kind, mutated_message(value, random) if kind == 2 else random.choice(_NUMBERS)
    return b"".join(_encoded(*field) for field in fields)


def _encoded(number, kind, value):
    if kind == 2:
        return field_prefix(number, len(value)) + value
    return varint(number << 3 | kind) + (struct.pack("<I", value % 2**32) if kind else varint(value))


def mutated_yaml(data, random):
    lines = data.decode(errors="replace").splitlines() or [""]
    index, word = random.randrange(len(lines)), random.choice(_WORDS)
    line = lines[index]
    key = random.choice(re.findall(r"\w+", "".join(lines)) or ["a"])
    lines[index : index + 1] = random.choice(
        [
            *([[f"{line.partition(':')[0]}: {word}"]] * 4),
            [re.sub(r"\w+", lambda _: random.choice([word, key]), line, count=1)],
            [line, f"{key}: {word}"],
            [],
            [line[2:]],
            ["  " + line],
            [line, random.choice(lines)],
        ]
    )
    text = "\n".join(lines).encode()
    return mutated_bytes(text, random) if random.random() < 0.1 else text
