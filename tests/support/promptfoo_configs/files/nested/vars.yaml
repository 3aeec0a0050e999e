say: nested
