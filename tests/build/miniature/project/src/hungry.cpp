// The compiler needs about 450 MB for this.
#define TEN(x) x, x, x, x, x, x, x, x, x, x
#define MILLION TEN(TEN(TEN(TEN(TEN(TEN(1))))))
int NAME[] = {MILLION, MILLION, MILLION};
