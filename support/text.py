"""Bytes of any common encoding into text."""

# Short texts fit many encodings; leaving out those that nobody uses makes the guess far better.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949", "cp874"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 1258)),
)


def decode(data: bytes) -> str:
    import chardet  # most commands read no text

    guess = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)
    return data.decode(guess["encoding"] or "cp1252", errors="replace")
