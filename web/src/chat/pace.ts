/** After each drawing the page rests for this many times as long as the drawing took, up to longestRest. */
const restPerWork = 5;
const longestRest = 250;

/**
 * Returns a function that asks for draw to run in a coming frame. Tokens can come faster than a slow device
 * lays them out, and would then leave no time for typing; a fast one draws every frame.
 */
export function paced(draw: () => void): () => void {
  let asked = false;
  let restUntil = 0;

  function frame(): void {
    const began = performance.now();
    asked = false;
    draw();
    // A timer that is set in a frame fires once the frame has been painted.
    setTimeout(() => {
      const now = performance.now();
      restUntil = now + Math.min(restPerWork * (now - began), longestRest);
    });
  }

  function whenRested(): void {
    const rest = restUntil - performance.now();
    if (rest > 0) setTimeout(whenRested, rest);
    else requestAnimationFrame(frame);
  }

  return () => {
    if (asked) return;
    asked = true;
    setTimeout(whenRested);
  };
}
