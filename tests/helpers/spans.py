"""Examples of every kind of protected span, and a readable notation for marks."""

from goldilex.tokenization.special_ids import MARKS

SPANS = [
    *("%s", "%d", "%-5.2f", "%lld", "%(count)d", "%1$s", "%2$,d", "%@", "%1$@", "%#@n@"),
    *("%1", "%L2", "%%", "%{name}", "%<name>s", "%NAME%", "$1", "$HOME", "$(name)", "${a.b}"),
    *("{}", "{0}", "{first_name}", "{0:>8.2f}", "{{ user.name }}", "{% if a %}", "{n, number}"),
    "{n, plural, one {# file} other {# files in {name}}}",
    *(
        "<br>",
        "<br/>",
        '<img src="a > b.png">',
        "<0/>",
        "<!-- A note. -->",
        "&amp;",
        "&#10;",
        "\\n",
    ),
    *("`ls  -l`", "``a ` b``", "<code>It’s. On</code>", "snake_case", "config.yaml", "/etc/hosts"),
    *("https://example.org/a_(b)?c=1&d=%20#e", "www.example.org", "example.org/help"),
    *("first.last+tag@example.co.uk", "192.168.0.1:8123", "fe80::1", "aa:bb:cc:11:22:33"),
    *("2.14.77", "v1.2.3-beta.1", "2.0rc1", "IPv6", "0x1F", "123e4567-e89b-12d3-a456-426614174000"),
    *("7", "86400", "-5", "3,400,118", "1 000 000", "10:30", "2024-01-05", "१२३"),
    *("€", "©", "→", "🔋", "👍🏽", "👨\u200d👩\u200d👧", "❤\ufe0f", "🇩🇪", "1\ufe0f\u20e3"),
]


def insert_marks(text):
    """Replace ⓪, ① and so on with marks."""
    return text.translate(str.maketrans("⓪①②③④⑤⑥⑦⑧⑨⑩⑪", MARKS))
