// Where values fall on a chart's axes. `at` maps a value to the range from 0 to 1.

export const SHARES = { at: (share) => share, ticks: [0, 0.25, 0.5, 0.75, 1] };

/** Logarithmic when the values span three powers of ten; zero then has no place, which is NaN. */
export function valueScale(values) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const least = Math.min(...known.filter((value) => value > 0));
  const whole = known.every(Number.isInteger);
  if (low === 0 && high / least >= 1000) return logarithmic(least, high);
  const step = roundStep((high - low || 1) / 4, whole);
  const [first, last] = [Math.floor(low / step), Math.ceil((high === low ? 1 : high) / step)];
  return {
    at: (value) => (value / step - first) / (last - first),
    ticks: range(first, last, 1).map((multiple) => multiple * step),
  };
}

/** About `wanted` round whole numbers from `first` to `last`. */
export function wholeTicks(first, last, wanted) {
  const step = roundStep((last - first || 1) / wanted, true);
  return range(Math.ceil(first / step) * step, last, step);
}

function logarithmic(least, high) {
  const [bottom, top] = [Math.ceil(Math.log10(least)) - 1, Math.ceil(Math.log10(high))];
  const stride = Math.ceil((top - bottom) / 5);
  return {
    logarithmic: true,
    at: (value) => (value > 0 ? (Math.log10(value) - bottom) / (top - bottom) : NaN),
    ticks: range(0, top - bottom, stride).map((down) => 10 ** (top - down)),
  };
}

function roundStep(rough, whole) {
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  return whole ? Math.max(step, 1) : step;
}

function range(first, last, step) {
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, at) => first + at * step);
}
