origins:
- match: https://h/a/b
- match: https://H:443/a/
