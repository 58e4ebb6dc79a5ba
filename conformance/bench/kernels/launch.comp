layout(binding = 0) buffer Launches { uint launches; };

void main() {
    launches += 1;
}
