// Added to a copy of a page. It replaces the page with what the browser made of it, as JSON.
addEventListener("load", () => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const faults = [];
    const charts = {};
    for (const svg of all("svg")) {
        const name = svg.closest("section").id;
        const labels = all("text", svg);
        labels.forEach((label, index) => {
            if (!inside(box(label), box(svg)))
                faults.push(`${name}: ${label.textContent} is clipped`);
            if (labels.slice(0, index).some(other => overlap(box(label), box(other))))
                faults.push(`${name}: ${label.textContent} covers another label`);
        });
        // The heights of the grid's lines, and of each series' highest and lowest points.
        charts[name] = {};
        for (const label of all("text.up", svg))
            charts[name][label.textContent] = [label.previousElementSibling.getBBox().y];
        for (const series of all(".series", svg)) {
            const { y, height } = series.getBBox();
            charts[name][[...series.classList].slice(1).join(" ")] = [y, y + height];
            if (getComputedStyle(series).stroke === "none" || !inside(box(series), box(svg)))
                faults.push(`${name}: ${series.classList} cannot be seen`);
        }
    }
    if (document.documentElement.scrollWidth > innerWidth)
        faults.push("the page is wider than the window");
    if (all("img, [src], [href]:not([href^='data:'])").length || performance.getEntriesByType("resource").length)
        faults.push("the page loads something");
    const found = JSON.stringify({ faults, charts, text: document.body.innerText });
    document.documentElement.textContent = `FOUND ${encodeURIComponent(found)} END`;
});
