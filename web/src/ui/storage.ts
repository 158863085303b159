// What a tab keeps through a reload. A browser may deny storage to a framed page, which then keeps nothing.

export function recall<T>(key: string, otherwise: T): T {
  try {
    return JSON.parse(sessionStorage.getItem(`countersign ${key}`) ?? "null") ?? otherwise;
  } catch {
    return otherwise;
  }
}

export function keep(key: string, value: string | unknown[]): void {
  try {
    if (value.length > 0) sessionStorage.setItem(`countersign ${key}`, JSON.stringify(value));
    else sessionStorage.removeItem(`countersign ${key}`);
  } catch {
    // see above
  }
}
