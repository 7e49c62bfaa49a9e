"""Unicode 14, whichever version this Python knows, so that all workers read text alike.

Unicode promises that a character's normal form and case folding never change once it is assigned.
So only two things are kept here: which characters came later, and what part each plays in a text.
"""

import re
import string
from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Literal

Part = Literal["invisible", "later", "unspaced", "word", "sign", "other"]

_ASCII = re.compile(r"[\x00-\x7f]+")
LONGEST_RUN = 256  # of combining marks: normalizing takes a time that grows as its square
_LONG_RUN = re.compile(rf"(?<![^\w\x00-\x7f])[^\w\x00-\x7f]{{{LONGEST_RUN + 1},}}")


def has_later(text: str) -> bool:
    return not text.isascii() and _pattern("later").search(_ASCII.sub("", text)) is not None


def apply(change: Callable[[str], str], text: str) -> str:
    """Change the stretches of `text` that Unicode 14 knows, and leave later characters be."""
    if len(text) > LONGEST_RUN:
        change = partial(_in_pieces, change)
    if not has_later(text):
        return change(text)
    stretches = _pattern("later").split(text)
    stretches[::2] = map(change, stretches[::2])
    return "".join(stretches)


def _in_pieces(change: Callable[[str], str], text: str) -> str:
    """Cut through runs of marks and signs that are longer than any script needs."""
    marks = text.replace("\uff9e", "\u3099").replace("\uff9f", "\u309a")  # letters, until changed
    runs = (range(*run.span(), LONGEST_RUN)[1:] for run in _LONG_RUN.finditer(marks))
    cuts = [0, *(cut for run in runs for cut in run), len(text)]
    return "".join(change(text[start:end]) for start, end in pairwise(cuts))


def has_unspaced(text: str) -> bool:
    return _pattern("unspaced").search(text) is not None


def visible(text: str) -> str:
    return _pattern("invisible").sub("", text)


def parts() -> bytes:
    """By code point, the initial of its part. Of the others, all but ASCII's marks are blank."""
    found = bytearray().join(initial.encode() * int(length) for initial, length in _runs())
    found = found.replace(b"o", b"b").replace(b"i", b"b")
    for code in string.punctuation.encode():
        found[code] = ord("o") if found[code] == ord("b") else found[code]
    return bytes(found)


def _runs() -> list[tuple[str, str]]:
    return re.findall(r"(\D)(\d+)", _RUNS)


@cache
def _pattern(part: Part) -> re.Pattern[str]:
    """For one character that plays this part."""
    near, far, start = "", "", 0
    for initial, length in _runs():
        end = start + int(length)
        if initial == part[0]:
            near += rf"\U{start:08x}-\U{min(end - 1, 0xFFFF):08x}" if start <= 0xFFFF else ""
            far += rf"\U{start:08x}-\U{end - 1:08x}" if end - 1 > 0xFFFF else ""
        start = end
    # `re` looks up the first 65,536 in a table, but tries ranges beyond them one by one.
    return re.compile(rf"([{near}]|[^\x00-\uffff](?<=[{far}]))")


# Every code point in order, as runs: the initial of a part, and a length. The facts are the
# Unicode Character Database's, and the first part that fits is the one:
#   invisible  Default_Ignorable_Code_Point
#   later      not assigned in 14.0
#   unspaced   Han, Hiragana, Katakana, Thai, Lao, Khmer, Myanmar, and U+30FC
#   word       letters, marks, numbers, and "_"
#   sign       currency and other symbols, and "!"
_RUNS = (
    "o33s1o2s1o11w10o7w26o4w1o1w26o39s5o2s1w1o2i1s1o1s1o1w2o1w1o3w2o1w3o1w23o1w31o1w458o4w12o14w5o7"
    "w1o1w1o17w79i1w37o1w2l2w4o1w1l4o2w1o1w3l1w1l1w20l1w83o1w139s1w173l1w38l2w1o6w41o2l2s3l1w45o1w1"
    "o1w2o1w2o1w1l8w27l4w4o2l11o11s1o2s2w11o1i1o3w74o4w102o1w8o1s1w10s1w19s2w1o14l1o1w59l2w101l14"
    "w54s1o3w1l2w1s2w46l2o15l1w28l2o1l1w11l5w24o1w6l1o2l6w74o1w129o2w10o1w19l1w8l2w2l2w22l1w7l1w1l3"
    "w4l2w9l2w2l2w4l8w1l4w2l1w5l2w12s2w6s2w1o1w1l2w3l1w6l4w2l2w22l1w7l1w2l1w2l1w2l2w1l1w5l4w2l2w3l3"
    "w1l7w4l1w1l7w16o1l10w3l1w9l1w3l1w22l1w7l1w2l1w5l2w10l1w3l1w3l2w1l15w4l2w10o1s1l7w7l1w3l1w8l2w2"
    "l2w22l1w7l1w2l1w5l2w9l2w2l2w3l7w3l4w2l1w5l2w10s1w7l10w2l1w6l3w3l1w4l3w2l1w1l1w2l3w2l3w3l3w12l4"
    "w5l3w3l1w4l2w1l6w1l14w13s8l5w13l1w3l1w23l1w16l2w9l1w3l1w4l7w2l1w3l2w1l2w4l2w10l7o1w7s1w4o1w8l1"
    "w3l1w23l1w10l1w5l2w9l1w3l1w4l7w2l6w2l1w4l2w10l1w2l13w13l1w3l1w51l1w3l1w5s1l4w16l2w19s1w6l1w3l1"
    "w18l3w24l1w9l1w1l2w7l3w1l4w6l1w1l1w8l6w10l2w2o1l12u58l4s1u28l37u2l1u1l1u5l1u24l1u1l1u23l2u5l1"
    "u1l1u6l2u10l2u4l32w1s3o15s1o1s3w2s6w20s1w1s1w1s1w1o4w10l1w36l4w20o1w18l1w36l1s8w1s6l1s2o5s4o2"
    "l37u160w38l1w1l5w1l2w43o1w99i2w232l1w4l2w7l1w1l1w4l2w41l1w4l2w33l1w4l2w7l1w1l1w4l2w15l1w57l1w4"
    "l2w67l2w3o9w20l3w16s10l6w86l2w6l2o1w620s1o1w17o1w26o2l3w75o3w11l7w22l9w22o2l9w20l12w13l1w3l1w2"
    "l12u52i2u40l2u10l6u10l6o11i5w10l6w89l7w43l5w70l10w31l1w12l4w12l4s1l3o2w40l2w5l11w44l4w26l6w11"
    "l3s2u32w28l2o2w63l1w29l2w11l6w10l6o7w1o6l2w31l49w77l3w10o7s10w9s9o2l1w116l8o4w56l3o5w10l3w49o2"
    "w9l7w43l2w3o8l8w3o1w39l5w534l2w6l2w38l2w6l2w8l1w1l1w1l1w1l1w31l2w53l1w7o1w1o3w3l1w7o3w4l2w6l1"
    "o3w13o3l2w3l1w7o2l1o11i5o26i5o49i16w2l2w6o5w11o5l1w13l3s33l15w33l15s2w1s4w1s2w10s1w1s2o1w5s6w1"
    "s1w1s1w1s1w4s1w11s2w4o5w5s1o1s2w1s1w58s2l4o5s5o2s4o1s2o1s2o1s7o1s31o2s2o1s1o1s31o268s8o4s20o2"
    "s7o2s81o1s30o25s40o6s69l25s11l21w60s78w22s183o1s9o1s54o8s111o1s248o14w30s44o64s256o512s48o21s2"
    "o6s39l2s32l1s105w229s6w9l5o4w1o2w38l1w1l5w1l2w56l7w1o1l14w24l9w7l1w7l1w7l1w7l1w7l1w7l1w7l1w7l1"
    "w32o47w1o32s2o12l34u26l1u89l12u214l26s12l4o4s1u1w1u1o10s2o12s1u9w6o1w5s2u4w1o1s2l1u86l2w2o2u3"
    "o1u90o1u4l5w43l1w51i1w42l1s2w4s10w32s36l12u16s31l1w10s30w8s1w15s32w10s39w15s16u47s1u88s168"
    "u6592s64u20992w1165l3s55l9w46o2w269o3w28l20w51o1w10o1w115o6l8o23w9o2w103o2w64l5w2l1w1l1w5l24"
    "w54s4w1l3w6s4l6w52o4l8w70l8o2w10l6w24o3w1o1w49o2w36l11o1w29l3w65o13l1w11l4o2u31l1w55l9w14l2w10"
    "l2o4u32w67l24w3o2w16o2w5l10w6l2w6l2w6l9w7l1w7l1w43o1w14o2l4w123o1w2l2w10l6w11172l12w23l4w49l4"
    "o8448u366l2u106l38w7l12w5l5w12o1w13l1w5l1w1l1w2l1w2l1w108o17l16w363o2s16w64l2w54l7s1l32w12s4"
    "i16o10l6w16o35l1o19l1o1s1o2l4w5l1w135l2i1l1o3s1o11w10o7w26o6w26o11u10w1u45w2i1w30l3w6l2w6l2w6"
    "l2w3l3s2o2s3l1s1o4s2l1i9o3s2l2w12l1w26l1w19l1w2l1w15l2w14l34w123l5o3l4w45l3s9w57s17w2s3l1s13l3"
    "s1l47s45w1l130w29l3w49l15w28l4w36l9w30l5w43l5w30l1o1w36l4w8o1w5l42w158l2w10l6w36l4w36l4w40l8"
    "w52l11o1w11l1w15l1w7l1w2l1w11l1w15l1w7l1w2l67w311l9w22l10w8l24w6l1w42l1w9l69w6l2w1l1w44l1w2l3"
    "w1l2w23l1o1w31s2w38l8w9l48w19l1w2l5w33l3o1w26l5o1l64w56l4w20l2w50l1w2l5w8l1w3l1w29l2w3l4w10l7"
    "o9l7w31o1w32l32w8s1w30l4w5o7l9w54l3o7w22l2w27l5w26l7o4l12w7l80w73l55w51l13w51l7w46l8w10l294w31"
    "l1w42l1w2o1l2w2l78w40l8w37o5l22w22o4l38w28l20w23l9w71o7l4w36l9w60o7w1l10o1l2w25l7w10l6w53l1w10"
    "o4w4l8w36o2w1l9w69o4w4o1w13o1w1o3l1w20l11w18l1w37o6w1l65w7l1w1l1w4l1w15l1w10o1l6w59l5w10l6w4l1"
    "w8l2w2l2w22l1w7l1w2l1w5l1w10l2w2l2w3l2w1l6w1l5w7l2w7l3w5l139w75o5w10o2l1o1w4l30w70o1w1l8w10"
    "l166w54l2w9o23w6l34w65o3w1l11w10l6o13l19w57o1l6w10l54w27l2w15l4w12o3s1w7l185w59o1l100w83l12w8"
    "l2w1l2w8l1w2l1w30l1w2l2w9o3l9w10l70w8l2w46l2w8o1w2l27w63o8w1l8w74o3w1o5l13w73l263w9l1w45l1w9o5"
    "l10w29l3o2w30l2w22l1w14l73w7l1w2l1w44l3w1l1w2l1w9l8w10l6w6l1w2l1w37l1w2l1w6l7w10l310w23o2l183"
    "w1l15w21s29l13o1w922l102w111l1o5l11w196l2636w97o2l13w1071l1o9l4039w583l8633w569l7w31l1w10l4o2"
    "w79l1w10l6w30l2w5o1l10w55o5s4w4o1s1l10w10l1w7l1w21l5w19l688w87o4l101w75l4w57l7w17l64w2u2w1l11"
    "u2l14w6136l8w1238l42w9l8935u4l1u7l1u2l1u291l45u3l17u4l8w396l2308w107l5w13l3w9l7w10l2s1w2o1i4"
    "l4700w46l2w23l9s116l60s246l10s39l2s60w5s3w6i8w8s2w7s30w4s61l21s66w3s1l154w20l12s87l9w25l135w85"
    "l1w71l1w2l2w1l2w2l2w4l1w12l1w1l1w7l1w65l1w4l2w8l1w7l1w28l1w4l1w5l1w1l3w7l1w340l2w25o1w25o1w31"
    "o1w25o1w31o1w25o1w31o1w25o1w31o1w25o1w8l2w50s512w55s4w50s8w1s14w1s2o5l15w5l1w15l1104w31l225w7"
    "l1w17l2w7l1w2l1w5l213w45l3w14l2w10l4w1s1l320w31l17w58l5s1l1248w7l1w4l1w2l1w15l1w197l2w16l41w76"
    "l4w10l4o2l785w59s1w3s1w4l76w45s1w15l194w4l1w27l1w2l1w1l2w1l1w10l1w4l1w1l1w1l6w1l4w1l1w1l1w1l1"
    "w3l1w2l1w1l2w1l1w1l1w1l1w1l1w1l1w2l1w1l2w4l1w7l1w4l1w4l1w1l1w10l1w17l5w3l1w5l1w17l52o2l270s44"
    "l4s100l12s15l2s15l1s15l1s37l10w13s161l56s26u1s2l13s44l4s9l7s2l14s6l154s251o5s728l5s16l3s13l3"
    "s116l12s89l7s12l4s1l15s12l4s56l8s10l6s40l8s30l2s2l78s340l12s14l2s5l3s5l3s7l9s29l3s11l5s6l10s10"
    "l6s8l8s7l9s147l1s55l37w10l1030u42720l32u4153l7u222l2u5762l14u7473l3103u542l1506u4939l715957"
    "i4096l61440o65534l2o65534l2"
)
