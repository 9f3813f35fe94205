"""Dtypes by name, and as DLPack's code and bits in one integer."""

_WIDTHS = {
    ("int", 0): (8, 16, 32, 64),
    ("uint", 1): (8, 16, 32, 64),
    ("float", 2): (16, 32, 64),
    ("bfloat", 4): (16,),
    ("complex", 5): (64, 128),
}
NAMES = {
    **{
        code << 8 | bits: f"{kind}{bits}"
        for (kind, code), widths in _WIDTHS.items()
        for bits in widths
    },
    6 << 8 | 8: "bool",
    10 << 8 | 8: "float8_e4m3fn",
    12 << 8 | 8: "float8_e5m2",
}
CODES = {name: code for code, name in NAMES.items()}
# What NumPy has only through ml_dtypes.
BEYOND_NUMPY = frozenset({"bfloat16", "float8_e4m3fn", "float8_e5m2"})


def size_of(dtype: int) -> int:
    return (dtype & 0xFF) // 8


def name_of(dtype: object) -> str | None:
    """The name of "float16", or of PyTorch's, Paddle's or NumPy's float16."""
    if dtype is None:
        return None
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.").removeprefix("paddle.")
