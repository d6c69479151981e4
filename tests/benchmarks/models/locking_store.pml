#define KEYS 5
byte values[KEYS]; byte owners[KEYS]; bool dirty[KEYS];
#define LOCK(c, k) :: d_step { owners[k] == 0 -> owners[k] = c }
#define WRITE(k, v) :: d_step { owners[k] != 0 && !dirty[k] -> values[k] = v; dirty[k] = 1 }
#define KEY(k) LOCK(1, k) LOCK(2, k) LOCK(3, k) WRITE(k, 1) WRITE(k, 2) \
  :: d_step { dirty[k] -> dirty[k] = 0 } \
  :: d_step { owners[k] != 0 && !dirty[k] -> owners[k] = 0 }
active proctype store() {
end: do KEY(0) KEY(1) KEY(2) KEY(3) KEY(4) od
}
